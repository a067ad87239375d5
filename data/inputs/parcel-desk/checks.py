def speaks_or_calls(output, messages):
    both = [message["content"] for message in messages if message.get("tool_calls") and message["content"]]
    return not both, f'It said "{both[0]}" while it called a tool.' if both else "It never did both at once."
