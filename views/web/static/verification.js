// Replaces "not verified yet" with the result, once there is one.
const poll = setInterval(async () => {
  const status = document.getElementById("verification");
  if (!status.dataset.pending) return clearInterval(poll);
  const response = await fetch(status.dataset.pending);
  if (response.ok) status.outerHTML = await response.text();
}, 1000);
