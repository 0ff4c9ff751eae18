# Slurm loads a plugin only if it was built for the same release, so the package requires that.
%global slurm_release %(echo SLURM_VERSION_NUMBER | cpp -P -include slurm/slurm_version.h | tail -n 1 | { read n; printf '%%02d.%%02d' $((n / 65536)) $((n / 256 %% 256)); })

Name:           mpiguard
Version:        0.1.0
Release:        1.slurm%{slurm_release}%{?dist}
Summary:        Slurm plugin that makes MPI launches start, or say why not
License:        GPL-2.0-or-later
Source0:        %{name}-%{version}.tar.gz
BuildRequires:  gcc, make, elfutils-libelf-devel, slurm-devel
Requires:       slurm >= %{slurm_release}
Requires:       slurm < %{slurm_release}.999
# The command loads these on first use, so rpm cannot detect them. libsquashfs is optional: it is
# used only if the build host has its headers.
Requires:       elfutils-libelf
%if %(test -e %{_includedir}/sqfs/data_reader.h && echo 1 || echo 0)
Requires:       libsquashfs.so.1()(64bit)
%endif

%description
A SPANK plugin and a command. An MPI launch starts correctly, or stops within
seconds with a message that names the node, the cause and the fix.

Installing the package does not enable the plugin: run "mpiguard enable".

%prep
%setup -q

%build
%configure
%make_build

%install
%make_install

%check
%make_build check

%preun
# A required plugin that is gone stops every job. An upgrade, or another build's line, keeps it.
if [ "$1" -eq 0 ] && %{_bindir}/mpiguard disable --dry-run |
	grep -Eq '^  - .*( |x09)(%{_libdir}/slurm/)?spank_mpiguard[.]so'; then
	%{_bindir}/mpiguard disable || echo 'mpiguard: remove its line from plugstack.conf by hand' >&2
fi

%files
%license LICENSE
%doc README.md docs/*.md
%{_bindir}/mpiguard
%{_libdir}/slurm/spank_mpiguard.so
%{_datadir}/bash-completion/completions/mpiguard
%{_mandir}/man1/mpiguard.1*
%{_mandir}/man8/spank_mpiguard.8*
