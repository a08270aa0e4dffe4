.PHONY: run test test-slurm test-windows dist bench

# Runs the bundled suite. Naming fpc makes it required.
run:
	@scripts/need fpc
	cargo run --release --locked -- --fpc=fpc

test:
	@scripts/need fpc cc go git FileCheck chromium
	cargo test --locked

# Starts a two-node Slurm cluster in a network namespace of its own. Linux only.
test-slurm:
	@scripts/need fpc slurmctld slurmd sbatch munged ip
	scripts/with-slurm-cluster cargo test --locked --offline --test slurm -- --ignored --test-threads=1 --skip node_is_killed
	scripts/with-slurm-cluster cargo test --locked --offline --test slurm -- --ignored node_is_killed

bench:
	@scripts/need fpc fpc-source cc lit
	cargo bench --locked --bench speed

# Builds the tests for Windows, and runs them under Wine without a network. Debian only.
test-windows:
	scripts/with-windows-target sh -ec 'cargo test --locked $$WINDOWS_TARGET --no-run; \
		scripts/with-wine cargo test --locked --offline $$WINDOWS_TARGET --tests'

# Makes the archives of a release in target/dist/. Debian only.
dist:
	@scripts/need zip unzip
	scripts/with-windows-target scripts/dist
