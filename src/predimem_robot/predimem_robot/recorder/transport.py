"""The recorder's Fast DDS profile: pictures come through shared memory, and all else over loopback UDP.

Over shared memory a sender takes its reader's lock, so a frozen recorder could otherwise stall a watchdog.
"""

from collections.abc import Iterable
from pathlib import Path
from xml.etree import ElementTree as ET

from predimem.core.profile import Profile
from predimem.data.recording import topics
from predimem_ros import network, shared_memory

_SPACE = "http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles"
_GRAPH = "ros_discovery_info"  # its reader asks for a port of its own, and Fast DDS would complain
_READER = """
<data_reader xmlns="{space}" profile_name="{name}" is_default_profile="{default}">
  {locators}<historyMemoryPolicy>PREALLOCATED_WITH_REALLOC</historyMemoryPolicy>
</data_reader>"""
_LOOPBACK = "<unicastLocatorList><locator><udpv4><address>127.0.0.1</address></udpv4></locator></unicastLocatorList>"


def transport(profile: Profile, file: Path) -> dict[str, str]:
    """Writes the profile, and returns the environment that names it. A user's own profile stands."""
    base = shared_memory.image_transport().get(network.PROFILE_VARIABLE)
    if base is None:
        return {}
    pictures = {topic for camera in profile.cameras for topic in (camera.topic, topics.compressed(camera.topic))}
    tree = ET.parse(base)  # noqa: S314 - our own file
    tree.getroot().extend(_readers([*sorted(pictures), _GRAPH]))
    ET.register_namespace("", _SPACE)
    tree.write(file, "UTF-8", xml_declaration=True)
    return network.profile(file)


def _readers(shared: Iterable[str]) -> list[ET.Element]:
    """ROS takes the profile that has its topic's name, or else the default one."""
    texts = [_READER.format(space=_SPACE, name="others", default="true", locators=_LOOPBACK)]
    texts += [_READER.format(space=_SPACE, name=topic, default="false", locators="") for topic in shared]
    return [ET.fromstring(text) for text in texts]  # noqa: S314
