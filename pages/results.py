from epith_core.ui.results.screen import results_screen

results_screen()
