#!/usr/bin/env bash
# Builds static archives, and their checksums, in dist/VERSION.
#
#   deploy/release.sh 1.0.0                every platform
#   deploy/release.sh 1.0.0 linux/arm64    only those named
set -euo pipefail
cd "$(dirname "$0")/.."

version=${1:-}
if [[ ! $version =~ ^[0-9A-Za-z][0-9A-Za-z.+-]*$ ]]; then
	echo "usage: deploy/release.sh VERSION [OS/ARCH...]" >&2
	exit 2
fi
shift
[[ $# -gt 0 ]] || set -- linux/amd64 linux/arm64 windows/amd64 darwin/amd64 darwin/arm64
if [[ $* == *windows/* ]] && ! command -v zip >/dev/null; then
	echo "the Windows archive needs zip" >&2
	exit 1
fi

dist=$PWD/dist/$version
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p "$dist"

for platform; do
	os=${platform%/*} arch=${platform#*/}
	name=orderhub-$version-${os/darwin/macos}-$arch
	echo "building $name"
	mkdir "$stage/$name"
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch \
		go build -trimpath -ldflags "-s -w -X main.version=$version" -o "$stage/$name/" .
	# Only tracked files, so that nothing private that lies in these folders is shipped.
	git ls-files -z README.md CHANGELOG.md CONTRIBUTING.md 'LICENSE*' config.example.yaml docs deploy/orderhub.service |
		tar --null -T - -cf - | tar -C "$stage/$name" -xf -
	if [[ $os == windows ]]; then
		rm -f "$dist/$name.zip"
		(cd "$stage" && zip -qrX "$dist/$name.zip" "$name")
	else
		tar -C "$stage" --owner=0 --group=0 --numeric-owner -czf "$dist/$name.tar.gz" "$name"
	fi
done

cd "$dist"
sha256sum orderhub-* | tee SHA256SUMS
