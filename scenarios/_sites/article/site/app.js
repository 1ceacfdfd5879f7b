document.querySelector("#subscribe").addEventListener("click", async () => {
  const response = await fetch("/api/subscribe", { method: "POST" });
  if (response.ok) document.querySelector("#subscribed").hidden = false;
  if (response.status === 429) document.querySelector("#busy").hidden = false;
});
