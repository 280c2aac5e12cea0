<?xml version="1.0" encoding="UTF-8"?>
<tileset name="props" class="Props" tilewidth="32" tileheight="32" tilecount="1" columns="0">
 <properties>
  <property name="artist" value="none"/>
 </properties>
 <tile id="1" type="Barrel">
  <properties>
   <property name="gold" type="int" value="1"/>
   <property name="solid" type="bool" value="true"/>
   <property name="weight" type="int" value="5"/>
  </properties>
  <image source="barrel.png" width="20" height="30"/>
  <objectgroup draworder="index">
   <object id="1" type="Feet" x="2" y="20" width="16" height="10"/>
  </objectgroup>
 </tile>
</tileset>
