//! Lists the hidden entries of the home folder that builds need. Each is given from that folder.

/// These hold compilers, interpreters, version managers and the packages that they have installed.
pub const TOOLCHAINS: &str = "\
    .cargo .rustup .nvm .fnm .volta .nodenv .n .bun .deno .npm .npm-global .yarn .pnpm-store \
    .node-gyp .node_modules .corepack .pyenv .rye .virtualenvs .venv .venvs .pixi .conda .mamba \
    .micromamba .poetry .pip .rbenv .rvm .rubies .gem .bundle .goenv .gvm .go .sdkman .jenv .jdks .m2 \
    .gradle .ivy2 .sbt .konan .android .dotnet .nuget .templateengine .ghcup .cabal .stack .opam .elan \
    .julia .juliaup .mix .hex .asdf .proto .nix-profile .nix-defexpr .guix-profile .linuxbrew .pub-cache \
    .dart-tool .swiftpm .swiftly .composer .phpenv .luarocks .zvm .conan .conan2 .vcpkg .platformio \
    .espressif .emsdk .wasmtime .cmake .R .cache .ccache .terminfo .fonts \
    .local/bin .local/lib .local/include .local/pipx .local/go .local/opt \
    .local/share/uv .local/share/pipx .local/share/fnm .local/share/nvm .local/share/mise \
    .local/share/pnpm .local/share/virtualenv .local/share/virtualenvs .local/share/pypoetry \
    .local/share/pdm .local/share/hatch .local/share/gem .local/share/NuGet .local/share/coursier \
    .local/share/mamba .local/share/fonts .local/share/terminfo \
    .local/state/pnpm .local/state/fnm_multishells .local/state/mise .local/state/nix \
    .config/git .config/go .config/nvm .config/pip .config/uv .config/pypoetry .config/pdm \
    .config/hatch .config/ruff .config/black .config/mypy .config/mise .config/pnpm .config/yarn \
    .config/composer .config/NuGet .config/rustfmt .config/clangd .config/ccache .config/fontconfig \
    .config/matplotlib .config/nix .config/fd \
    Library/Caches Library/Developer Library/Python Library/Java Library/Android Library/Fonts \
    Library/pnpm Library/Frameworks Library/org.swift.swiftpm";

/// On macOS, these tools keep their files in `Library/Application Support`.
pub const IN_APPLICATION_SUPPORT: &str =
    "go fnm uv pip pipx pypoetry pdm hatch virtualenv Coursier";

/// Tools read these, or look for them in each folder above a project.
pub const SETTINGS: &str = "\
    .gitconfig .gitignore .gitattributes .ignore .rgignore .ripgreprc .editorconfig .npmrc .yarnrc \
    .yarnrc.yml .bunfig.toml .nvmrc .node-version .browserslistrc .babelrc .prettierrc \
    .prettierrc.json .eslintrc .eslintrc.json .eslintrc.js .pydistutils.cfg .python-version .pylintrc \
    .flake8 .isort.cfg .mypy.ini .ruff.toml .condarc .mambarc .gemrc .ruby-version .rspec .rubocop.yml \
    .rustfmt.toml .clippy.toml .clang-format .clang-tidy .bazelrc .Rprofile .tool-versions .mise.toml \
    .inputrc";

/// Each of these variables says where a toolchain is, or a file that it needs.
pub const VARIABLES: &str = "\
    CARGO_HOME RUSTUP_HOME NVM_DIR FNM_DIR VOLTA_HOME PNPM_HOME BUN_INSTALL PYENV_ROOT VIRTUAL_ENV \
    CONDA_PREFIX MAMBA_ROOT_PREFIX UV_PYTHON_INSTALL_DIR UV_TOOL_DIR GOROOT GOPATH GOENV JAVA_HOME \
    GRADLE_USER_HOME ANDROID_HOME DOTNET_ROOT GEM_HOME ASDF_DATA_DIR MISE_DATA_DIR SSL_CERT_FILE \
    SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE PIP_CERT GIT_SSL_CAINFO \
    RIPGREP_CONFIG_PATH BASH_ENV";

/// Agents keep skills here, whose scripts the model is told to run.
pub const SKILLS: &str = ".claude/skills .agents/skills";

/// These credentials lie below a toolchain's top, or have a name that does not give them away.
pub const CREDENTIALS: &str = "\
    .cache/huggingface/token .cache/huggingface/stored_tokens .android/adbkey .hex/hex.config \
    .sbt/1.0/credentials.sbt .m2/settings-security.xml .conan/.conan.db .conan2/.conan.db \
    .julia/servers .julia/logs";

/// These settings lie below a toolchain's top, and may have a token in them.
pub const DEEPER_SETTINGS: &str = ".nuget/NuGet .config/go/env .gradle/init.d";

/// With a token in one of these files, its tool is given a copy without that, by this variable.
pub const MOVABLE_SETTINGS: [(&str, &str); 5] = [
    (".npmrc", "NPM_CONFIG_USERCONFIG"),
    (".config/pip/pip.conf", "PIP_CONFIG_FILE"),
    (".pip/pip.conf", "PIP_CONFIG_FILE"),
    (".config/go/env", "GOENV"),
    (".bundle/config", "BUNDLE_USER_CONFIG"),
];
