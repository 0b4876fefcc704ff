// Numbers, dates and times as a reader expects them.

const MONTH = new Intl.DateTimeFormat("en", { year: "numeric", month: "long", timeZone: "UTC" });
const DAY = new Intl.DateTimeFormat("en", { dateStyle: "long", timeZone: "UTC" });

export const number = (count) => count.toLocaleString("en");

export const counted = (count, one, many = `${one}s`) =>
  `${number(count)} ${count === 1 ? one : many}`;

/** The date is the camera's own, so no time zone may move it. */
function dated(format, takenAt) {
  const date = new Date(takenAt?.slice(0, 10));
  return Number.isNaN(date.valueOf()) ? null : format.format(date);
}

export const month = (takenAt) => dated(MONTH, takenAt) ?? "No date";
export const day = (takenAt) => dated(DAY, takenAt);

export const clock = (seconds) =>
  `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

export const sentence = (text) =>
  text.charAt(0).toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");

/** For searching, where neither letter case nor accents count. */
export const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().trim();
