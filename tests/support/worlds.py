"""Arena worlds for tests."""

from dataclasses import replace

from benchmarks.arena.world import Setting, World

PLAIN = Setting((0.3, 0.45, 0.55, 0.7), cases=30, harms=0.15, gain=(1.2, 3))


def world(seed=0, rules=(), **changes):
    """`rules` are in the skill from the start: for each, its criterion's number and its effect in log-odds."""
    made = World(replace(PLAIN, **changes), seed)
    made.skill += "".join(f"{made.plant(criterion, effect)}\n" for criterion, effect in rules)
    return made
