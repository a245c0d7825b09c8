PYTHON ?= python3
OLDEST_PYTHON ?= python3.10
LINTERS = ruff==0.17.8 mypy==2.5.0 types-PyYAML
SOURCES = $(shell find appearance_loc config launch libexec -name __pycache__ -prune -o -type f -print)
WITH_ROS = test/ros_env/on_loopback .venv-ros/bin/python

.PHONY: demo test test-quick test-install test-oldest test-newest lint bench

demo: .venv/installed
	.venv/bin/appearance-loc demo

test: .venv-ros/installed
	$(WITH_ROS) -m pytest --require-ros $(ARGS)

test-quick: .venv/tests
	.venv/bin/pytest -m "not slow" --ignore test/ros $(ARGS)

test-install: .venv-ros/installed
	test/check_installs.sh .venv-ros

test-oldest:
	$(OLDEST_PYTHON) -m venv .venv-oldest
	.venv-oldest/bin/pip install --quiet -c test/oldest.txt --editable ".[test]"
	.venv-oldest/bin/pytest $(ARGS)

test-newest:
	$(PYTHON) -m venv --clear .venv-newest
	.venv-newest/bin/pip install --quiet --editable ".[test]"
	.venv-newest/bin/pytest $(ARGS)

lint: .venv/linters
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

# Where pycolmap has no wheel, the parts that need it are skipped.
bench: .venv-ros/installed
	-.venv-ros/bin/pip install --quiet --only-binary pycolmap "pycolmap>=4.2"
	$(WITH_ROS) -m benchmarks.speed $(ARGS)

.venv/installed: setup.py package.xml
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --editable .
	touch $@

.venv/tests: .venv/installed
	.venv/bin/pip install --quiet --editable ".[test]"
	touch $@

.venv/linters: .venv/installed Makefile
	.venv/bin/pip install --quiet $(LINTERS)
	touch $@

.venv-ros/ros: $(shell find test/ros_env/interfaces -type f) test/ros_env/requirements.txt
	test/ros_env/create.sh .venv-ros $(PYTHON)
	touch $@

# Not an editable install: that would leave out the launch files and the package index.
.venv-ros/installed: .venv-ros/ros setup.py package.xml $(SOURCES)
	rm -rf build/lib
	.venv-ros/bin/pip install --quiet -r test/ros_env/requirements.txt ".[test]"
	touch $@
