"""What a message became, in words, for `softsense check --listen`."""

import json
import re
from difflib import get_close_matches

from softsense.adapters.decode.decoder import Decoder
from softsense.adapters.decode.harvest import Harvest
from softsense.adapters.decode.patterns import SPARKPLUG
from softsense.adapters.decode.shape import TIME_KEYS
from softsense.adapters.decode.source import OWN_TOPICS, Source
from softsense.errors import SoftsenseError
from softsense.records import Message, Reading
from softsense.signals.vocabulary import Vocabulary, fold
from softsense.times import format_time

_READINGS_SHOWN = 3
_PAYLOAD_SHOWN = 160
_KEYS_SHOWN = 12
_SEPARATOR = re.compile(r"[./:;=\\]")


def explain(decoder: Decoder, message: Message) -> str:
    """Decodes the message, so do not also pass it to `decode`. TOML to paste is not indented."""
    payload = message.payload[:_PAYLOAD_SHOWN].decode(errors="replace")
    if message.topic.startswith(f"{SPARKPLUG}/"):
        payload = f"({len(message.payload)} bytes)"
    lines = [f"{message.topic}  {payload}{'...' * (len(message.payload) > _PAYLOAD_SHOWN)}"]
    route = decoder.routes[message.topic]
    if message.topic.startswith(OWN_TOPICS):
        lines.append("  ignored: one of the agent's own results")
    elif route is None:
        lines += ["  no source takes this topic", *_new_source(decoder.vocabulary, message)]
    else:
        harvest = decoder.harvest(route, message)
        lines += _outcome(decoder.vocabulary, harvest)
        if mapping := _mapping(decoder.vocabulary, harvest):
            lines += [f"  in the source {route.intake.source.name!r}, this may help:", *mapping]
    # A terminal would obey control characters.
    return "\n".join("".join(c if c.isprintable() else repr(c)[1:-1] for c in line) for line in lines)


def _outcome(vocabulary: Vocabulary, harvest: Harvest) -> list[str]:
    lines = [f"  -> {_describe(vocabulary, reading)}" for reading in harvest.readings[:_READINGS_SHOWN]]
    if len(harvest.readings) > _READINGS_SHOWN:
        lines.append(f"  -> and {len(harvest.readings) - _READINGS_SHOWN} more")
    if harvest.faults:
        lines.append(f"  rejected{' in part' if lines else ''}: {harvest.reason}")
    elif harvest.matched and not lines:
        lines.append("  ignored: a retained message with no time of its own is of unknown age")
    if harvest.distrusted:
        lines.append("  a quality flag marks values as bad; if it means good, list it in the source's `good`")
    if harvest.ignored and (harvest.matched or not harvest.faults):
        lines.append(f"  no model reads: {', '.join(list(harvest.ignored)[:_KEYS_SHOWN])}")
    return lines or ["  no values in it"]


def _describe(vocabulary: Vocabulary, reading: Reading) -> str:
    about = [reading.asset, "on arrival" if reading.time is None else format_time(reading.time)]
    about += [f"sample {reading.sample}"] if reading.sample else []
    about += [f"pass {reading.log_pass}"] if reading.log_pass else []
    about += [f"depth {reading.depth:.10g} m"] if reading.depth is not None else []
    about += ["historical"] if reading.historical else []
    values = (
        f"{signal} = {value:.7g} {vocabulary.signals[signal].unit}".rstrip()
        if isinstance(value, float)
        else f"{signal} = {value or 'null'}"
        for signal, value in zip(reading.signals, reading.values, strict=True)
    )
    return f"{', '.join(about)}: {', '.join(values)}"


def _new_source(vocabulary: Vocabulary, message: Message) -> list[str]:
    levels = message.topic.split("/")
    try:
        if levels[0] == SPARKPLUG and len(levels) > 3:
            topic = f"{SPARKPLUG}/{levels[1]}/#"
        else:
            lone_tag = _trial(vocabulary, message, message.topic).tags == 1
            if lone_tag and _guess(vocabulary, levels[-1]):
                levels[-1] = "{signal}"
            # Boilers and wells are numbered; the levels around them seldom are.
            numbered = [n for n, level in enumerate(levels) if re.search(r"\d", level)]
            if numbered and not (lone_tag and numbered[-1] == len(levels) - 1):
                levels[numbered[-1]] = "{asset}"
            topic = "/".join(levels)
        harvest = _trial(vocabulary, message, topic)
    except ValueError:  # No source can have this topic.
        return []
    mapping = _mapping(vocabulary, harvest)
    if not (harvest.matched or mapping or levels[0] == SPARKPLUG):
        return []
    return ["  this may take it:", "[[source]]", f"topic = {_quoted(topic)}", *mapping]


def _trial(vocabulary: Vocabulary, message: Message, topic: str) -> Harvest:
    decoder = Decoder([Source(topic=topic)], vocabulary)
    route = decoder.routes[message.topic]
    return decoder.harvest(route, message) if route else Harvest(message)


def _mapping(vocabulary: Vocabulary, harvest: Harvest) -> list[str]:
    """Settings that would read the keys that fed nothing."""
    if harvest.lists and not harvest.matched:
        return [f"path = {_quoted(harvest.lists[0])}"]
    fed = {signal for reading in harvest.readings for signal in reading.signals}
    fed |= {"time" for reading in harvest.readings if reading.time is not None}
    guesses: dict[str, list[str]] = {}
    for key in harvest.ignored:
        if (signal := _guess(vocabulary, key)) and signal not in fed:
            guesses.setdefault(signal, []).append(key)
    lines = []
    for signal, keys in guesses.items():
        if len(keys) > 1:
            lines.append(f"# Several keys look like {signal}; keep one, or give each its asset.")
        name = signal if re.fullmatch(r"[A-Za-z0-9_-]+", signal) else _quoted(signal)
        for number, key in enumerate(keys[:_KEYS_SHOWN]):
            feed = f"{{ key = {_quoted(key)} }}" if ":" in key else _quoted(key)
            lines.append(f"{'# ' * (number > 0)}map.{name} = {feed}")
    if not lines and harvest.ignored and harvest.faults and not harvest.matched:
        return [f"# map.SIGNAL = {_quoted(key)}" for key in list(harvest.ignored)[:_KEYS_SHOWN]]
    return lines


def _guess(vocabulary: Vocabulary, key: str) -> str | None:
    """The signal that the end of a key names, or nearly names."""
    if key.casefold() in TIME_KEYS:
        return "time"
    ends = [key[cut.end() :] for cut in _SEPARATOR.finditer(key)]
    for end in (key, *ends[-3:]):
        try:
            if binding := vocabulary.bind(end):
                return binding.signal
        except SoftsenseError:
            continue
    names = {fold(name): s.name for s in vocabulary.signals.values() for name in (*s.aliases, s.name)}
    close = get_close_matches(fold(ends[-1] if ends else key), names, n=1, cutoff=0.75)
    return names[close[0]] if close else None


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
