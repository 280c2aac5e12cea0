<?xml version="1.0" encoding="UTF-8"?>
<tileset name="ground" class="Terrain" tilewidth="16" tileheight="16" tilecount="8" columns="4">
 <tileoffset x="1" y="-2"/>
 <properties><property name="biome" value="marsh"/></properties>
 <tile id="1" type="Wall">
  <properties><property name="solid" type="bool" value="true"/></properties>
  <objectgroup><object id="1" x="0" y="8" width="16" height="8"/></objectgroup>
 </tile>
 <tile id="2" type="Barrel"/>
</tileset>
