document.querySelector("#yearly").addEventListener("click", () => {
  document.querySelector("#solo").textContent = "€90.00";
  document.querySelector("#team").textContent = "€240.00";
});
