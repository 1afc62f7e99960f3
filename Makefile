PYTHON ?= python3
TASKS := demo test lint bench testbed reference

.PHONY: $(TASKS)

$(TASKS):
	@$(PYTHON) tasks.py $@
