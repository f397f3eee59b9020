// The form in which a person who has no session pastes a token.
import { signIn } from "../api.js";
import { field } from "../dialog.js";
import { fill, h } from "../dom.js";
import { problem, prose } from "../parts.js";

export function signInPage(onSignedIn, error) {
  const trouble = h("div", error && problem(error));
  const token = h("input", {
    type: "password",
    autocomplete: "off",
    required: true,
    pattern: "\\s*\\w+\\s*",
  });
  const submit = (event) => {
    event.preventDefault();
    signIn(token.value.trim()).then(onSignedIn, (refusal) => fill(trouble, problem(refusal)));
  };
  document.title = "Sign in · Reflex Fleet";
  return h(
    "main.sign-in",
    h(
      "form.card.stack",
      { onsubmit: submit },
      h("h1.brand", h("img", { src: "dashboard/icon.svg", alt: "" }), "Reflex Fleet"),
      h("p.faint", prose("Run `reflex dashboard` for a link that signs you in, or paste a token.")),
      field("Token", token),
      trouble,
      h("button.primary", "Sign in"),
    ),
  );
}
