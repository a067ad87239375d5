from tests.models.providers.asking import STOCK, study_on


def test_the_calls_of_a_baseline_follow_an_earlier_runs_tool_turns(server, tmp_path):
    def four_tool_turns(request):
        turns = sum(message["role"] == "tool" for message in request["messages"])
        function = {"name": "stock", "arguments": f'{{"part": "bolt {turns}"}}'}
        return (
            "Noted" if turns == 4 else {"tool_calls": [{"id": f"t{turns}", "type": "function", "function": function}]}
        )

    server.answer = four_tool_turns
    study = study_on(server.model(input_price=1, output_price=1), tmp_path, 3, tools=[STOCK])
    assert study.baseline().result["calls"] == study.check()["baseline"]["calls"] == 15
