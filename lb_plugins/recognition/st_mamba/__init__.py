"""S_T_Mamba: GrootV-Tiny on each frame of a sequence, for calf diarrhea and everyday behaviors."""
