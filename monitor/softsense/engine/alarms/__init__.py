"""Alarms modelled on ISA-18.2. Times are nanoseconds since 1970 UTC, and are always passed in."""

from softsense.engine.alarms.board import AlarmBoard
from softsense.engine.alarms.change import AlarmChange, as_result
from softsense.engine.alarms.setting import AlarmSetting, Watched

__all__ = ["AlarmBoard", "AlarmChange", "AlarmSetting", "Watched", "as_result"]
