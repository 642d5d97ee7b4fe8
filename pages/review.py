from epith_core.ui.review.screen import review_screen

review_screen()
