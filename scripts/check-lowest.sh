#!/usr/bin/env bash
# Runs the request and transport tests on the lowest version of each Nest major that package.json claims.
set -euo pipefail
repo=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export npm_config_audit=false npm_config_fund=false npm_config_loglevel=error

# Usage: check <Nest version> <major of the GraphQL packages>
check() {
  mkdir "$work/$1" && cd "$work/$1"
  cp -r "$repo"/{lib,test,bench,scripts,node_modules,package.json,package-lock.json,tsconfig.json,jest.config.ts} .
  local packages=()
  for name in common core testing microservices websockets platform-{express,fastify,socket.io,ws}; do
    packages+=("@nestjs/$name@$1")
  done
  npm install --no-save --ignore-scripts --legacy-peer-deps "${packages[@]}" @nestjs/{graphql,apollo,mercurius}@"$2" > /dev/null
  echo "Nest $(node -p 'require("./node_modules/@nestjs/core/package.json").version')"
  npm test --silent -- --forceExit test/e2e
}

read -r eleven twelve < <(node -p "require('$repo/package.json').peerDependencies['@nestjs/core'].match(/[\d.]+/g).join(' ')")
check "$eleven" 13 &
first=$!
check "$twelve" 14 &
second=$!
failed=0
wait "$first" || { failed=1; echo "Failed on Nest $eleven" >&2; }
wait "$second" || { failed=1; echo "Failed on Nest $twelve" >&2; }
exit "$failed"
