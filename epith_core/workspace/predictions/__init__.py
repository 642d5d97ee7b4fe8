"""Running models on a workspace's images, and reading what they gave."""
