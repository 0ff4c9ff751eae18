#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The MPI inside an image, with real Apptainer and Charliecloud.
# bats file_tags=main

load helpers
load differential
load programs

APPTAINER='env PATH=/opt/mpi/apptainer/bin:$PATH apptainer -s'

# image MPI: the folder "image" has that MPI's hello as /opt/bin/app, which the host lacks.
image() {
	login "mkdir -p image/{opt/bin,etc,proc,sys,dev,tmp,home,var/tmp,mnt}; touch image/etc/{passwd,group,hosts,resolv.conf}
		cp /usr/local/bin/hello-$1 image/opt/bin/app
		cp -L --parents /bin/sh \$(ldd /bin/sh image/opt/bin/app | grep -o '/[^ ]*\\.so[^ ]*' | sort -u) image"
}

# bats test_tags=long
@test "Apptainer: a folder and a SIF get the type of the MPI inside" {
	need apptainer
	image mpich
	login "$APPTAINER build image.sif image"
	joined "srun -N2 $APPTAINER exec image /opt/bin/app"
	joined "srun -N2 $APPTAINER exec image.sif /bin/sh -c /opt/bin/app"
	farm "srun -Q -N2 $APPTAINER exec image /bin/sh -c '/opt/bin/app \$SLURM_PROCID'"
	echo PATH=/mnt >"$here/path.env"
	joined "srun -N2 $APPTAINER exec --env-file path.env --mount type=bind,src=\$PWD/image/opt/bin,dst=/mnt image app"
	unmark
	run login "APPTAINER_CONTAINALL=1 srun -N2 $APPTAINER exec image /opt/bin/app"
	refused pmi-cut-off 'n[1-2]'
	run login "srun -N2 --mpi=pmix $APPTAINER exec image.sif /opt/bin/app"
	refused pmi-mismatch 'n[1-2]'
}

# bats test_tags=long
@test "Apptainer: Python's imports are followed inside a SIF, and so is a runscript" {
	need apptainer python
	image mpich
	printf '%s\n' 'from mpi4py import MPI' 'import os' \
		'os.write(1, b"rank %d of %d on %s\n" % (MPI.COMM_WORLD.rank, MPI.COMM_WORLD.size, os.uname()[1].encode()))' \
		'MPI.COMM_WORLD.Barrier()' >"$here/h.py"
	echo 'import os; os.execv("/opt/bin/app", ["app"])' >"$here/farm.py"
	script runscript 'exec /opt/mpi/python/bin/python3.12 "$@"'
	login 'env=/opt/mpi/python; lib=$env/lib/python3.12
		tar ch --exclude={__pycache__,pip,test,idlelib,ensurepip,"config-*"} $env/bin/python3.12 $lib $env/lib/ucx \
			$(ldd $env/bin/python3.12 $lib/site-packages/mpi4py/MPI*.so $lib/lib-dynload/_ctypes.* |
			grep -o "/[^ ]*\.so[^ :]*" | xargs realpath -s | sort -u) 2>/dev/null | tar x -C image
		mkdir image/.singularity.d; sed s/bash/sh/ runscript | install /dev/stdin image/.singularity.d/runscript'
	login "$APPTAINER build --mksquashfs-args '-comp lz4' image.sif image"
	joined "$NO_UCX srun -N2 $APPTAINER exec image.sif /opt/mpi/python/bin/python3.12 h.py"
	joined "$NO_UCX srun -N2 $APPTAINER run image.sif h.py"
	farm "srun -Q -N2 $APPTAINER run image.sif farm.py"
	unmark
	run login "salloc -N2 mpiexec.hydra $APPTAINER exec --cleanenv image.sif /opt/mpi/python/bin/python3.12 h.py"
	refused pmi-cut-off 'n[1-2]'
}

@test "Apptainer: an image's environment can make a farm" {
	need apptainer
	image mpich
	login 'mkdir -p image/.singularity.d/env
		printf "#!/bin/sh\nexec /opt/bin/app \$TASK\n" | install /dev/stdin image/.singularity.d/runscript'
	joined "srun -N2 $APPTAINER run image"
	login 'echo "export TASK=\$SLURM_PROCID" >image/.singularity.d/env/90-environment.sh'
	farm "srun -Q -N2 $APPTAINER run image"
}

@test "Apptainer: --cleanenv and another family's mpirun are named" {
	need apptainer
	image mpich
	for case in "pmi-cut-off|srun -N2 $APPTAINER exec --cleanenv" "launcher-mismatch|salloc -N2 mpirun.openmpi $APPTAINER exec"; do
		plugin
		run login "${case#*|} image /opt/bin/app"
		refused "${case%|*}" 'n[1-2]'
		if comparing; then
			stock
			run login "${case#*|} image /opt/bin/app"
			separate_runs 2
		fi
		unmark
	done
	same "salloc -Q -N2 mpiexec.hydra $APPTAINER exec image /opt/bin/app" 'rank 1 of 2'
	farm "srun -Q -N2 --mpi=none $APPTAINER exec --cleanenv image /opt/bin/app"
	farm "srun -Q -n1 $APPTAINER exec --cleanenv image /opt/bin/app"
}

@test "Charliecloud" {
	image mpich
	joined 'srun -N2 ch-run image -- /opt/bin/app'
	joined 'srun -N2 ch-run -b /usr/local/bin:/mnt image -- /mnt/hello-mpich'
	farm "srun -Q -N2 ch-run image -- /bin/sh -c '/opt/bin/app \$SLURM_PROCID'"
}

# canary_image MPI: as image, with the parts of the MPI that it loads at run time.
canary_image() {
	image "$1"
	login 'tar ch /usr/lib/*/{openmpi/lib/openmpi*,pmix2,ucx} /usr/share/openmpi /etc/openmpi \
		$(ldd /usr/lib/*/{openmpi/lib/openmpi*,ucx}/*.so* /usr/bin/sleep 2>/dev/null | grep -o "=> /[^ ]*" | cut -c4- | sort -u) 2>/dev/null |
		tar x --skip-old-files -C image; cp /etc/{passwd,hosts} image/etc'
}

# bats test_tags=long
@test "check --deep runs the MPI inside an image, and names a user mapping that PMIx rejects" {
	need apptainer
	canary_image debian
	run -0 job -N2 "mpiguard check --deep -- $APPTAINER exec image /opt/bin/app
		mpiguard check --deep -- ch-run image -- /opt/bin/app"
	count 2 'works with --mpi=pmix'
	run -1 job -N2 'mpiguard check --deep -- ch-run --uid=0 --gid=0 image -- /opt/bin/app'
	says 'running ch-run --uid=0' 'MPI_Init' '[mpi-failed]' 'your own user and group'
}

# bats test_tags=long
@test "Open MPI in a container is told of an address that all nodes have" {
	canary_image debian
	add_bridges n1 n2 n3
	run ! job -N3 'srun ch-run image -- /opt/bin/app'
	says 'mpiguard: error: n[1-3]: docker0' '[address-duplicate]'
}

# pyxis is not packaged, so without it the host runs the program, and only the choice is seen.
@test "pyxis's variable names a squashfs, whose MPI decides the type" {
	image debian
	login 'mkdir -p image/usr/local/bin; ln -s /opt/bin/app image/usr/local/bin/printenv; mksquashfs image x.sqsh -quiet'
	run login 'PYXIS_CONTAINER_IMAGE=./x.sqsh srun -N2 printenv SLURM_MPI_TYPE'
	count 2 pmix
	run login 'PYXIS_CONTAINER_IMAGE=registry#ubuntu srun -N2 --mpi-explain printenv SLURM_MPI_TYPE'
	says 'not a local image'
	never_says pmix
}
