"""A scripted rclpy service."""

from typing import Any

from ..protocol import ServiceScript
from .base import Scripted, answer


class ScriptedService(Scripted[ServiceScript]):
    def advertise(self, name: str) -> None:
        self.node.create_service(self.interface, name, self._on_request, callback_group=self.group)

    async def _on_request(self, request: Any, _response: Any) -> Any:
        self.record("request", message=request)
        script = self.script
        await self.sleep(script.delay)
        return answer(self.interface.Response, script.response, request)
