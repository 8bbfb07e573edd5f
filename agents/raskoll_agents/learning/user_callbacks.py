"""Runs a user's Stable-Baselines3 callbacks across the stages of a run."""

from typing import Self

from stable_baselines3.common.callbacks import BaseCallback, CallbackList

type Callbacks = BaseCallback | list[BaseCallback] | tuple[BaseCallback, ...]


class UserCallbacks(CallbackList):
    """Starts and ends its callbacks once, although each stage of a run is a separate call of `learn`.

    Attributes:
        has_stopped: Whether a callback has returned `False` from `on_step`.
    """

    has_stopped = False
    _has_started = False

    @classmethod
    def from_argument(cls, callback: Callbacks) -> Self:
        """Return an instance for one `callback` or a list of them, or raise `ValueError`."""
        callbacks = list(callback) if isinstance(callback, list | tuple) else [callback]
        if not all(isinstance(item, BaseCallback) for item in callbacks):
            raise ValueError(
                f"callback must be a Stable-Baselines3 BaseCallback or a list of them, not {callback!r:.80}"
            )
        return cls(callbacks)

    def _init_callback(self) -> None:
        if not self._has_started:
            super()._init_callback()

    def _on_training_start(self) -> None:
        if not self._has_started:
            self._has_started = True
            super()._on_training_start()

    def _on_step(self) -> bool:
        self.has_stopped = not super()._on_step()
        return not self.has_stopped

    def _on_training_end(self) -> None:
        """Do nothing, since another stage may follow."""

    def finish_training(self) -> None:
        """Call `on_training_end` of each callback."""
        super()._on_training_end()
