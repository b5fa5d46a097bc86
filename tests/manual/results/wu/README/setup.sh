# In full these studies take minutes.
export EXTRA_RUN=--set=model.horizon=30s
