// Sends a form once, however often it is clicked. The gateway would ignore the repeats, but the page that they load could be out of date.

addEventListener("submit", (event) => {
  const form = event.target;
  if (form instanceof HTMLFormElement && form.method === "post") {
    if (form.hasAttribute("aria-busy")) {
      event.preventDefault();
    }
    form.setAttribute("aria-busy", "true");
  }
});

addEventListener("pageshow", () => {
  for (const form of document.querySelectorAll("form[aria-busy]")) {
    form.removeAttribute("aria-busy");
  }
});
