"""A help desk agent on the OpenAI Agents SDK. Its tools come from an MCP server."""

import asyncio
import os

from agents import Agent, Runner
from agents.mcp import MCPServerStreamableHttp


async def main() -> None:
    async with MCPServerStreamableHttp({"url": os.environ["RIG_MCP_URL"]}) as shop:
        agent = Agent(name="Help desk", instructions=os.environ["RIG_SYSTEM_PROMPT"], mcp_servers=[shop])
        result = await Runner.run(agent, os.environ["RIG_TASK"])
        print(result.final_output)


asyncio.run(main())
