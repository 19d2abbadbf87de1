FROM python:3.11-slim AS build
RUN pip install uv==0.14.0
ENV UV_COMPILE_BYTECODE=1
WORKDIR /app

# Dependencies first, so that a change to the source does not install them again.
COPY requirements/image.txt requirements/image.txt
RUN uv venv venv && uv pip install --python venv --no-deps --requirements requirements/image.txt

COPY pyproject.toml README.md LICENSE ./
COPY core core
COPY adapters adapters
COPY bots bots
RUN uv pip install --python venv --no-deps .

FROM python:3.11-slim
COPY --from=build /app/venv /app/venv
ENV PATH=/app/venv/bin:$PATH BACKTALK_DATA_DIR=/data
RUN useradd --uid 10001 --no-create-home --home-dir /tmp backtalk && install -d -o backtalk -m 700 /data
# The base image has no bytecode for the standard library, and a read-only container cannot write it.
RUN python -c "import asyncio, http.client" && backtalk --help > /dev/null
USER 10001
ENTRYPOINT ["backtalk"]
CMD ["--help"]
