document.querySelector("#revenue").textContent = "A$12,480.00";

document.querySelector("#export").addEventListener("click", async () => {
  const response = await fetch("/api/export", { method: "POST" });
  if (response.ok) document.querySelector("#exported").hidden = false;
  if (response.status === 500) document.querySelector("#failed").hidden = false;
});
