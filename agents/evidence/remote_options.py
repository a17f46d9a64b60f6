"""The settings of the remote sources. Each is off until it has its address or key."""

from pydantic import BaseModel, ConfigDict


class RemoteOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    @property
    def has_remote_source(self) -> bool:
        return False
