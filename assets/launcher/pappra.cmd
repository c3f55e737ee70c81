@echo off
rem Runs the newest Pappra runtime installed beside this file. Written by `pappra runtime install`.
setlocal
for %%d in ("%~dp0..") do set "PAPPRA_DATA_HOME=%%~fd"
set /p PAPPRA_RUNTIME=<"%PAPPRA_DATA_HOME%\current"
set /p PAPPRA_NODE=<"%PAPPRA_DATA_HOME%\node-path"
if not exist "%PAPPRA_NODE%" for %%n in (node.exe) do set "PAPPRA_NODE=%%~$PATH:n"
"%PAPPRA_NODE%" "%PAPPRA_DATA_HOME%\runtimes\%PAPPRA_RUNTIME%\node_modules\@phyzess\pappra\dist\cli\main.js" %*
