"""What people record on an image: drafts, approved versions, grades and notes."""
