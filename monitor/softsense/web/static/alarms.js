import { h } from "./dom.js";
import { duration, stamp, words } from "./format.js";
import { ask, assetLink, badge, download, empty, finder, panel, table, when } from "./parts.js";

const ACTIONS = { acknowledge: "Acknowledge", shelve: "Shelve", unshelve: "Unshelve" };
const OPERATORS_EVENTS = new Set(["acknowledged", "shelved", "unshelved"]);

export function alarmsView({ alarms, paging, changes }, page, now) {
  const history = [
    ["Time", (change) => stamp(change.received), "nowrap"],
    ["Asset", (change) => assetLink(change.asset), "name"],
    ["Alarm", (change) => words(change.alarm), "name"],
    ["Event", (change) => change.event],
    ["Who", (change) => (OPERATORS_EVENTS.has(change.event) ? change.who : ""), "name"],
    ["Detail", (change) => (OPERATORS_EVENTS.has(change.event) ? change.note : change.reason)],
  ];
  return [
    finder(page, paging, "alarms"),
    panel("Standing", null, alarms.length ? alarmTable(alarms, page, now) : empty("None.")),
    panel(
      "Latest changes",
      changes.length > 0 && download("alarms"),
      changes.length ? table(history, changes, { stacked: true }) : empty("None."),
    ),
  ];
}

export function alarmTable(alarms, page, now, { brief = false } = {}) {
  const button = (alarm, action) =>
    h("button", { onclick: () => confirmAction(alarm, action, page) }, ACTIONS[action]);
  const columns = [
    ["Priority", (alarm) => badge(alarm, alarm.priority), "nowrap lead"],
    ["Asset", (alarm) => assetLink(alarm.asset), "name lead"],
    ["Alarm", (alarm) => h("b", null, words(alarm.alarm)), "name lead"],
    [
      "What",
      (alarm) => [
        alarm.reason,
        !brief && alarm.active && alarm.message !== alarm.reason && h("small", null, alarm.message),
      ],
      "plain",
    ],
    ["Raised", (alarm) => (alarm.since ? when(alarm.since, now) : "never"), "nowrap lead"],
    ["State", (alarm) => state(alarm, now), "state lead"],
    ["", (alarm) => actionsFor(alarm).map((action) => button(alarm, action)), "actions plain"],
  ];
  return table(columns, alarms, {
    stacked: true,
    row: (alarm) => ({ key: JSON.stringify([alarm.asset, alarm.alarm]) }),
  });
}

function actionsFor({ state }) {
  if (state === "shelved") return ["unshelve"];
  return state === "acknowledged" ? ["shelve"] : ["acknowledge", "shelve"];
}

function state({ state, active, who, note, shelved_until }, now) {
  if (state === "unacknowledged") return state;
  if (state === "normal") return "cleared, unacknowledged";
  const left = state === "shelved" ? `, ${duration(shelved_until - now)} left${active ? "" : ", clear"}` : "";
  return [`${state}${who ? ` by ${who}` : ""}${left}`, note && h("small", null, note)];
}

// The dialog names the alarm, since the list may have moved just before the click.
function confirmAction({ asset, alarm }, action, page) {
  const dialog = document.getElementById("dialog");
  const form = dialog.querySelector("form");
  const { who, note, seconds, confirm, cancel } = form.elements;
  const refusal = form.querySelector(".refusal");
  form.reset();
  form.className = action;
  form.querySelector("h2").textContent = confirm.textContent = ACTIONS[action];
  form.querySelector(".subject").textContent = `${asset}: ${words(alarm)}`;
  refusal.textContent = "";
  who.value = localStorage.getItem("who") ?? "";
  cancel.onclick = () => dialog.close();
  form.onsubmit = async (event) => {
    event.preventDefault();
    localStorage.setItem("who", who.value);
    const body = JSON.stringify({
      action,
      asset,
      alarm,
      who: who.value,
      note: note.value,
      seconds: Number(seconds.value),
    });
    confirm.disabled = true;
    try {
      await ask("api/alarms", { method: "POST", headers: { "content-type": "application/json" }, body });
      dialog.close();
      page.refresh();
    } catch (error) {
      refusal.textContent = `Not confirmed: ${error.message}`;
    }
    confirm.disabled = false;
  };
  dialog.showModal();
}
