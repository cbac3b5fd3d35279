from softsense.signals.entry import Signal

SIGNALS: tuple[Signal, ...] = ()
