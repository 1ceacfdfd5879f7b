document.querySelector("#save").addEventListener("click", async () => {
  const name = document.querySelector("#name").value;
  const response = await fetch("/api/profile", { method: "POST", body: JSON.stringify({ name }) });
  if (response.ok) document.querySelector("#saved").hidden = false;
  if (response.status === 409) document.querySelector("#conflict").hidden = false;
});
