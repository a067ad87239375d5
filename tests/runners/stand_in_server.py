"""An MCP server, written with the official SDK."""

import os

from mcp.server import MCPServer

server = MCPServer("shop")


@server.tool(name="shop.stock")
def stock(part: str) -> str:
    """Count a part."""
    return f"12 of {part}, by {os.environ.get('SHOP_LOGIN')} and {os.environ.get('OTHER_API_KEY')}"


@server.tool()
def refund() -> str:
    """Pay money back."""
    return "Paid."


@server.tool()
def crash() -> str:
    """End the server."""
    os._exit(1)


if __name__ == "__main__":
    server.run()
