// Words each <time> in the reader's zone.

const UNITS = [["day", 86_400], ["hour", 3600], ["minute", 60]];

const relative = new Intl.RelativeTimeFormat("en", { style: "short" });
const clock = new Intl.DateTimeFormat([], { timeStyle: "medium", hourCycle: "h23" });
const dated = new Intl.DateTimeFormat([], {
  month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23",
});
const old = new Intl.DateTimeFormat([], { dateStyle: "medium" });
const whole = new Intl.DateTimeFormat([], { dateStyle: "full", timeStyle: "long" });

export function wordTimes(root) {
  const now = new Date();
  for (const time of root.querySelectorAll("time")) {
    const moment = new Date(time.dateTime);
    const words = time.matches(".relative") ? fromNow(moment, now) : onTheClock(moment, now);
    if (time.textContent !== words) time.textContent = words;
    time.title = whole.format(moment);
  }
}

function fromNow(moment, now) {
  const seconds = (moment - now) / 1000;
  const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size) ?? [];
  if (unit) return relative.format(Math.round(seconds / size), unit);
  // The server's clock may be a little ahead of the reader's.
  return seconds > 5 ? "within a minute" : "just now";
}

function onTheClock(moment, now) {
  if (moment.getFullYear() !== now.getFullYear()) return old.format(moment);
  return (moment.toDateString() === now.toDateString() ? clock : dated).format(moment);
}
