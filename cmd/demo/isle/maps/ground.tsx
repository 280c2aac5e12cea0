<?xml version="1.0" encoding="UTF-8"?>
<tileset version="1.10" name="ground" tilewidth="32" tileheight="32" tilecount="4" columns="4">
 <image source="ground.png" width="128" height="32"/>
 <tile id="0" type="grass"/>
 <tile id="1" type="sand"/>
 <tile id="2" type="stone"/>
 <tile id="3" type="water"/>
</tileset>
