#!/usr/bin/env bash
# Installs the package as users do, into apps outside the checkout. The git URL sees committed work only.
set -euo pipefail
repo=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
command -v redis-server > /dev/null || { echo "This check needs redis-server on the PATH." >&2; exit 1; }
redis-server --port 0 --unixsocket "$work/redis.sock" --save '' --dir "$work" > /dev/null &
redis=$!
trap 'kill "$redis"; rm -rf "$work"' EXIT
export npm_config_audit=false npm_config_fund=false npm_config_loglevel=error

# Usage: install_app <package.json type> <npm install arguments...>
install_app() {
  cd "$(mktemp -d "$work/app.XXXXXX")"
  echo "{ \"private\": true, \"type\": \"$1\" }" > package.json
  npm install "${@:2}" > /dev/null
}

# Usage: check_nest <package source> <Nest major> <TypeScript range> <package.json type> <ioredis major> <tsc module options...>
check_nest() {
  echo "Installing $1 beside Nest $2 ($4)"
  install_app "$4" "$1" "@nestjs/common@$2" "@nestjs/core@$2" reflect-metadata rxjs "typescript@$3" @types/node@20
  for entry in '' /dashboard /prometheus; do node --input-type=module -e "import 'nestjs-sentinel$entry'"; done
  cp "$repo"/scripts/consumer/{main,dashboard,exporters,redis}.ts .
  local tsc=(node_modules/.bin/tsc --strict --skipLibCheck --target es2022 --types node "${@:6}")
  "${tsc[@]}" main.ts --experimentalDecorators --emitDecoratorMetadata
  node main.js | grep 'limited a decorated method'
  # Only now, so that the app above has shown that it needs none.
  npm install "ioredis@$5" > /dev/null
  "${tsc[@]}" redis.ts
  node redis.js "$work/redis.sock" | grep 'shared a limit'
  npm install "@nestjs/platform-express@$2" @opentelemetry/api@1.9 @opentelemetry/sdk-metrics@2 > /dev/null
  "${tsc[@]}" exporters.ts --experimentalDecorators
  node exporters.js | grep 'exported metrics'
  "${tsc[@]}" dashboard.ts --experimentalDecorators
  node dashboard.js | grep 'served the dashboard'
}

(cd "$repo" && npm pack --pack-destination "$work")
tarball=$(echo "$work"/*.tgz)

for source in "$tarball" "git+file://$repo"; do
  # Side by side, because each install from git fetches the dev dependencies and builds.
  check_nest "$source" 12 '~6.0' module 6 --module nodenext &
  esm=$!
  check_nest "$source" 11 5 commonjs 5 --module commonjs --moduleResolution node10 &
  commonjs=$!
  failed=0
  wait "$esm" || { failed=1; echo "Failed on Nest 12" >&2; }
  wait "$commonjs" || { failed=1; echo "Failed on Nest 11" >&2; }
  [ "$failed" = 0 ] || exit 1
done

printf 'nestjs-sentinel/core with no Nest installed: '
install_app commonjs --legacy-peer-deps "$tarball" rxjs
cp "$repo/scripts/consumer/without-nest.cjs" .
node without-nest.cjs | grep 'limited a call'
npm install --legacy-peer-deps @opentelemetry/api > /dev/null
node -e "require('nestjs-sentinel/otel').instrumentSentinel(new (require('nestjs-sentinel/core').Sentinel)())"
