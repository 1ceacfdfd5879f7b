document.querySelector("#enter").addEventListener("click", async () => {
  const response = await fetch("/api/session", { method: "POST" });
  if (response.ok) document.querySelector("#welcome").hidden = false;
  if (response.status === 401) document.querySelector("#refused").hidden = false;
});
