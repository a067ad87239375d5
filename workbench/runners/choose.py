"""Picks the runner that a study needs."""

from workbench.domain.spec import StudySpec
from workbench.runners.agent import AgentRunner
from workbench.runners.chat import ChatRunner
from workbench.runners.runner import Runner


def choose_runner(spec: StudySpec) -> Runner:
    return AgentRunner(spec, agent) if (agent := spec.settings.agent) else ChatRunner(spec)
