"""Pictures of where a network looks, through the grad-cam library."""
