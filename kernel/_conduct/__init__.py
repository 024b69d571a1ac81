"""How a run is kept on course: fuses, gates, milestones and rounds."""
