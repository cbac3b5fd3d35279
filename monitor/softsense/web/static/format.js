const MINUTE = 60,
  HOUR = 3600,
  DAY = 86400;
const UNITS = { "m3/d": "m³/d", "mD.m": "mD·m", "ohm.m": "Ω·m", "g/cm3": "g/cm³" };

export const unit = (name) => UNITS[name] ?? name;
export const count = (value) => (value ?? 0).toLocaleString("en");
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const words = (name) => name.replaceAll("_", " ");

// `like` lends its decimals, so that an interval's ends match its estimate.
export function number(value, like = value) {
  if (value === null || value === undefined) return "–";
  if (typeof value === "string") return value;
  const size = Math.abs(like);
  if (size >= 1e9 || (size > 0 && size < 1e-9)) return value.toExponential(2);
  if (size > 0 && size < 1e-3) return value.toExponential(1);
  return value.toFixed(size >= 1000 ? 0 : size >= 100 ? 1 : size >= 1 || size === 0 ? 2 : 3);
}

export function measure(value, name) {
  if (typeof value === "number" && name === "m") return value.toFixed(2);
  return typeof value === "number" && name === "fraction" ? value.toFixed(3) : number(value);
}

export function interval({ value, low, high, unit }) {
  if (value === null || (low ?? high ?? null) === null) return "";
  const like = unit === "fraction" ? 0.5 : value || high;
  return `${number(low, like)} to ${number(high, like)}`;
}

export function duration(nanoseconds) {
  const seconds = Math.abs(nanoseconds) / 1e9;
  if (seconds < 1.5 * MINUTE) return `${Math.round(seconds)} s`;
  if (seconds < 1.5 * HOUR) return `${Math.round(seconds / MINUTE)} min`;
  return seconds < 2 * DAY ? `${Math.round(seconds / HOUR)} h` : `${count(Math.round(seconds / DAY))} d`;
}

// By the agent's clock, since the browser's may be wrong.
export const age = (time, now) => `${duration(now - time)} ${time - now > 5e9 ? "ahead" : "ago"}`;

// In the browser's time zone.
export function stamp(nanoseconds) {
  const time = new Date(nanoseconds / 1e6);
  return new Date(time - time.getTimezoneOffset() * 6e4).toISOString().slice(0, 19).replace("T", " ");
}

export function bytes(size) {
  const power = Math.min(Math.floor(Math.log10(Math.max(size, 1)) / 3), 4);
  return `${(size / 1000 ** power).toFixed(power ? 1 : 0)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}
