defmodule Mix.Tasks.Compile.Ecc do
  use Mix.Task.Compiler

  @moduledoc """
  Compiles Erlang source with ecc, in place of `mix compile.erlang`. `ecc setup mix` installs it.

  It follows `:erlc_paths`, `:erlc_include_path` and `:erlc_options`, and takes `--force` and `--all-warnings`.
  The program is `$ECC`, or the `ecc` on `PATH`.
  """

  @recursive true
  @protocol 1

  @doc "Mix's compilers, or the given ones, with ecc in place of OTP's."
  @spec compilers([atom]) :: [atom]
  def compilers(compilers \\ Mix.compilers()) do
    Enum.map(compilers, &if(&1 == :erlang, do: :ecc, else: &1))
  end

  @impl true
  @spec run([String.t()]) :: {:ok | :noop | :error, [Mix.Task.Compiler.Diagnostic.t()]}
  def run(arguments) do
    {flags, _, _} = OptionParser.parse(arguments, switches: [force: :boolean, all_warnings: :boolean])
    {results, removed} = call(plan(Mix.Project.config(), flags))
    touched = Enum.reject(results, &(&1.state == :unchanged))
    changed = touched != [] or removed != []

    if touched != [] do
      Mix.shell().info("Compiling #{length(touched)} #{if match?([_], touched), do: "file", else: "files"} (.erl)")
    end

    Enum.each(if(Keyword.get(flags, :all_warnings, true), do: results, else: touched), &report/1)
    if changed, do: announce(results, Enum.map(touched, & &1.output) ++ removed)
    diagnostics = Enum.flat_map(results, fn result -> Enum.map(result.problems, &diagnostic/1) end)

    cond do
      Enum.any?(results, &(&1.state == :failed)) -> {:error, diagnostics}
      changed -> {:ok, diagnostics}
      true -> {:noop, diagnostics}
    end
  end

  @impl true
  @spec manifests() :: [Path.t()]
  defdelegate manifests, to: Mix.Tasks.Compile.Erlang

  @impl true
  @spec clean() :: term
  defdelegate clean, to: Mix.Tasks.Compile.Erlang

  @spec plan(keyword, keyword) :: map
  defp plan(project, flags) do
    options =
      Enum.map((project[:erlc_options] || []) ++ [:debug_info, i: project[:erlc_include_path]], fn
        {:i, folder} -> {:i, to_charlist(folder)}
        option -> option
      end)

    otp = :code.lib_dir() ++ ~c"/"
    folders = for folder <- project[:erlc_paths], do: {to_charlist(folder), true}

    %{
      root: to_charlist(File.cwd!()),
      cache: to_charlist(Path.join([Mix.Project.manifest_path(), "ecc", "cache"])),
      otp_root: :code.root_dir(),
      code_path: Enum.reject(:code.get_path(), &(&1 == ~c"." or List.starts_with?(&1, otp))),
      force: Keyword.get(flags, :force, false),
      groups: [%{output: to_charlist(Mix.Project.compile_path()), options: options, folders: folders, first: []}]
    }
  end

  @spec call(map) :: {[map], [charlist]}
  defp call(plan) do
    program =
      System.find_executable(System.get_env("ECC", "ecc")) ||
        Mix.raise("Cannot find ecc. Put it on PATH, or set ECC to the program.")

    port = Port.open({:spawn_executable, program}, [:binary, :exit_status, args: ["plugin"], packet: 4])
    Port.command(port, :erlang.term_to_binary({@protocol, plan}))

    case await(port, {:error, "it stopped without an answer"}) do
      {:ok, results, removed} -> {results, removed}
      {:error, message} -> Mix.raise("ecc: " <> message)
    end
  end

  @spec await(port, term) :: term
  defp await(port, reply) do
    receive do
      {^port, {:data, bytes}} -> await(port, :erlang.binary_to_term(bytes))
      {^port, {:exit_status, _}} -> reply
    end
  end

  # Elixir's compiler reads the Erlang task's manifest, to rebuild the modules that use Erlang ones while compiling.
  @spec announce([map], [charlist]) :: :ok
  defp announce(results, outputs) do
    for output <- outputs, module = output |> Path.basename(".beam") |> String.to_atom() do
      :code.purge(module)
      :code.delete(module)
    end

    entries = for %{state: state, output: output} <- results, state != :failed, do: {to_string(output), []}
    Enum.each(manifests(), &File.write!(&1, :erlang.term_to_binary({1, entries})))
  end

  @spec report(map) :: :ok
  defp report(%{log: log, problems: problems}) do
    IO.write(log)

    Enum.each(problems, fn {severity, file, location, message} ->
      place = if is_tuple(location), do: Tuple.to_list(location), else: List.delete([location], :none)
      prefix = if severity == :warning, do: "Warning: ", else: ""
      IO.puts("#{Enum.join([file | place], ":")}: #{prefix}#{message}")
    end)
  end

  @spec diagnostic(tuple) :: Mix.Task.Compiler.Diagnostic.t()
  defp diagnostic({severity, file, location, message}) do
    %Mix.Task.Compiler.Diagnostic{
      compiler_name: "ecc",
      file: Path.absname(file),
      message: message,
      position: if(location == :none, do: 0, else: location),
      severity: severity
    }
  end
end
