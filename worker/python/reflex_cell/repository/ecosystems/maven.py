"""Java: pom.xml, with its modules.

Maven downloads a plugin only when it runs it, and Surefire downloads the provider for JUnit or
TestNG only once it has found a test class. So the set-up runs `mvn test` itself, on an empty class
that prepare() puts in each module. It then needs neither the tree's tests nor code that compiles.
"""

import os
import re
import struct
from pathlib import Path
from xml.etree import ElementTree

from reflex_cell.repository import TOP, remove
from reflex_cell.repository.ecosystems import Asked, Found, manifests
from reflex_cell.repository.layer import Environment

PROGRAMS = ("mvn",)
SOURCES = (".java", ".kt", ".scala")

_POM = "pom.xml"
_PROBE = "reflex/Probe"
_SETUP = (
    "mvn -B test -Dtest=Probe -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false "
    "-Dsurefire.useModulePath=false -Dmaven.compiler.failOnError=false"
)
_LEVELS = ("release", "source", "target", "testRelease", "testSource")
# A JDK compiles for only so many earlier releases. This has the first JDK that refuses each.
_FIRST_WITHOUT = {5: 9, 6: 12, 7: 20}

Poms = dict[str, ElementTree.Element]


def _texts(element: ElementTree.Element, path: str) -> list[str]:
    """Returns the texts at the path, in whichever namespace."""
    found = element.iterfind(re.sub(r"(^|/)(?=\w)", r"\1{*}", path))
    return [(it.text or "").strip() for it in found]


def _poms() -> Poms:
    """Returns the top POM, its modules' in all profiles, and the parents that are in the tree."""
    poms: Poms = {}
    paths = [_POM]
    for path in paths:
        if path in poms or not manifests.exists(path):
            continue
        try:
            pom = poms[path] = ElementTree.fromstring(_without_entities(manifests.text(path)))
        except (ElementTree.ParseError, ValueError) as error:
            raise manifests.refuse(path, "XML", error) from None
        for name in _texts(pom, ".//modules/module") + _texts(pom, "parent/relativePath"):
            named = manifests.join(os.path.dirname(path), name)
            paths.append(named if name.endswith(".xml") else manifests.join(named, _POM))
    return poms


def _without_entities(text: str) -> str:
    """Maven also knows HTML's entities, such as &oslash; in a developer's name."""
    return re.sub(r"&(?!(?:amp|lt|gt|quot|apos);)\w+;", "?", text).lstrip()


def _jdk_spec(poms: Poms) -> str:
    properties = {
        it.tag.rpartition("}")[2]: (it.text or "").strip()
        for pom in poms.values()
        for it in pom.iterfind("{*}properties/*")
    }
    given = [properties.get(f"maven.compiler.{it}", "") for it in _LEVELS]
    given.append(properties.get("java.version", ""))
    for pom in poms.values():
        for plugin in pom.iterfind("{*}build//{*}plugin"):
            if _texts(plugin, "artifactId") == ["maven-compiler-plugin"]:
                given += [text for it in _LEVELS for text in _texts(plugin, f"configuration/{it}")]
    resolved = (properties.get(it[2:-1], "") if it.startswith("${") else it for it in given)
    numbers = (re.fullmatch(r"(?:1\.)?(\d\d?)", it, re.ASCII) for it in resolved)
    if not (levels := [int(it[1]) for it in numbers if it]):
        return "openjdk"
    bound = _FIRST_WITHOUT.get(max(5, min(levels)))
    # A profile for newer JDKs usually raises so old a level, and then there is no bound.
    adapts = any(_texts(pom, "profiles/profile/activation/jdk") for pom in poms.values())
    has_bound = bound and bound > max(levels) and not adapts
    return f"openjdk>={max(8, *levels)}" + (f",<{bound}" if has_bound else "")


def detect(asked: Asked) -> Found | None:
    if not manifests.exists(_POM):
        return None
    poms = _poms()
    named = (
        ":".join(text for key in ("groupId", "artifactId", "version") for text in _texts(it, key))
        for pom in poms.values()
        for kind in ("dependency", "plugin")
        for it in pom.iterfind(f".//{{*}}{kind}")
    )
    return Found(
        tools=[_jdk_spec(poms), "maven"],
        setup=_SETUP,
        setup_inputs=[*poms, ".mvn/extensions.xml", ".mvn/maven.config", ".mvn/jvm.config"],
        test=["mvn", "-B", "-o", "--fail-at-end", "test"],
        packages=list(named),
    )


def _empty_class() -> bytes:
    """Returns the class file of an interface with no members, as of Java 5."""
    names = (_PROBE.encode(), b"java/lang/Object")
    pool = b"".join(
        struct.pack(">BH", 1, len(name)) + name + struct.pack(">BH", 7, 2 * number + 1)
        for number, name in enumerate(names)
    )
    start = struct.pack(">IHHH", 0xCAFEBABE, 0, 49, 5)
    return start + pool + struct.pack(">7H", 0x601, 2, 4, 0, 0, 0, 0)


def _output_folders() -> list[Path]:
    """Returns each module's build folder."""
    folders = []
    for path, pom in _poms().items():
        given = "".join(_texts(pom, "build/directory"))
        name = re.sub(r"^\$\{(project\.)?basedir\}/", "", given) or "target"
        if manifests.is_inside(folder := manifests.join(os.path.dirname(path), name)):
            folders.append(TOP / folder)
    return folders


def prepare(environment: Environment) -> None:
    for folder in _output_folders():
        probe = folder / f"test-classes/{_PROBE}.class"
        probe.parent.mkdir(parents=True, exist_ok=True)
        probe.write_bytes(_empty_class())


def finish(environment: Environment) -> list[str]:
    """Removes the classes that the set-up compiled, and any copy of a module that it installed.
    A POM names its versions, so there is nothing to pin."""
    poms = _poms().values()
    own = {it for pom in poms for it in _texts(pom, "artifactId")}
    direct = {it for pom in poms for it in _texts(pom, ".//dependency/artifactId")}
    for folder in _output_folders():
        remove(folder)
    downloads = Path.home() / ".m2/repository"
    found = []
    for origins in list(downloads.glob("**/_remote.repositories")):
        *group, name, version, _ = origins.relative_to(downloads).parts
        if name in own and b">=\n" in origins.read_bytes():
            remove(origins.parent)
        elif name in direct and any(origins.parent.glob("*.jar")):
            found.append(f"maven:{'.'.join(group)}:{name}=={version}")
    return found
