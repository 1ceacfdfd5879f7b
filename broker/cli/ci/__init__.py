"""CI support: JUnit and SARIF reports, and comparison of the contract with the base branch."""
