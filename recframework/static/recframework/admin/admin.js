"use strict";

// While a run is under way, fetch the page again and swap in its content.
async function follow() {
  if (!document.querySelector("[data-live]")) return;
  await new Promise((resolve) => setTimeout(resolve, 2000));
  const response = document.hidden ? null : await fetch(location.href).catch(() => null);
  if (response?.ok) {
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const fresh = page.getElementById("recs-body");
    if (!fresh || response.redirected) return; // logged out, or the run was deleted
    document.getElementById("recs-body").replaceWith(fresh);
  }
  follow();
}

// A rule's form shows only the fields that its action reads.
function narrowRuleForm() {
  const action = document.querySelector("#rule_form #id_action");
  const narrow = () => {
    for (const field of document.querySelectorAll("[data-actions]")) {
      const used = field.dataset.actions.split(" ").includes(action.value);
      field.closest(".form-row").classList.toggle("hidden", !used);
    }
  };
  if (action) {
    action.addEventListener("change", narrow);
    narrow();
  }
}

// While a hybrid uses the weights that it learned, those of its parts are not for editing.
function lockLearnedWeights() {
  const mode = document.querySelector("#id_param_mode");
  const lock = () => {
    for (const weight of document.querySelectorAll("[data-learned]")) {
      weight.readOnly = !mode || mode.value === "learn";
    }
  };
  mode?.addEventListener("change", lock);
  lock();
}

document.addEventListener("DOMContentLoaded", () => {
  lockLearnedWeights();
  follow();
  narrowRuleForm();
});
