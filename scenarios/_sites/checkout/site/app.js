document.querySelector("#pay").addEventListener("click", async () => {
  const response = await fetch("/api/pay", { method: "POST" });
  if (response.ok) document.querySelector("#confirmed").hidden = false;
  if (response.status === 402) document.querySelector("#declined").hidden = false;
});
