// The dialog in which a person confirms an action, such as approving or cancelling. It stays open
// while the request is made, so that it can show a refusal.
import { fill, h } from "./dom.js";
import { problem, prose } from "./parts.js";

export function field(label, control) {
  return h("label.field", label, control);
}

export function reasonField({ required = false } = {}) {
  const input = h("input", { name: "reason", autocomplete: "off", required });
  return field("Reason, for the record", input);
}

/** Opens the dialog. When the person confirms, `act` is called with the fields that were filled
 * in. */
export function ask({ title, about, fields, verb, tone = "primary", act }) {
  const trouble = h("div");
  const button = h(`button.${tone}`, verb);
  const submit = async (event) => {
    event.preventDefault();
    const given = [...new FormData(event.target)].filter(([, value]) => value !== "");
    button.disabled = true;
    try {
      await act(Object.fromEntries(given));
      dialog.close();
    } catch (error) {
      fill(trouble, problem(error));
    }
    button.disabled = false;
    dispatchEvent(new Event("changed"));
  };
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const dialog = h(
    "dialog",
    { "aria-label": title, onclose: () => dialog.remove() },
    h(
      "form.stack",
      { onsubmit: submit },
      h("h2", title),
      about && h("p.faint", prose(about)),
      fields,
      trouble,
      h("div.row.end", cancel, button),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
}
