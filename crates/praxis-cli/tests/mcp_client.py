"""Drives `praxis serve` with the official MCP client, and prints what came back."""

import asyncio
import json
import os

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client


async def main():
    server = StdioServerParameters(command="praxis", args=["serve"], env=dict(os.environ))
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()

        async def call(tool, **arguments):
            return json.loads((await session.call_tool(tool, arguments)).content[0].text)

        results = {
            "tools": [tool.name for tool in (await session.list_tools()).tools],
            "stored": await call("store_memory", content="Deploys go through the staging cluster first"),
            "found": await call("search_memory", query="where do deploys go?"),
            "checked": await call("check", command="exit 3;"),
        }
        print(json.dumps(results))


asyncio.run(main())
