<!-- Localizes in a map, live or from a bag. -->
<launch>
  <arg name="map" default="" description="The map to load. Default: the parameter map_file."/>
  <arg name="image_topic" default="" description="Image or CompressedImage. Default: the parameter."/>
  <arg name="params_file" default="$(find-pkg-share appearance_loc)/config/localization.yaml"/>
  <arg name="namespace" default=""/>
  <arg name="bag" default="" description="A bag to replay, less its old map->odom."/>
  <arg name="use_sim_time" default="$(eval &quot;r''' $(var bag) '''.strip() != ''&quot;)"
       description="Default: true with a bag."/>
  <arg name="rviz" default="false"/>
  <arg name="name" default="localization" description="The node's name."/>
  <arg name="autostart" default="true" description="False leaves it to a lifecycle manager."/>

  <group>
    <let name="replaying" value="$(eval &quot;r''' $(var bag) '''.strip() != ''&quot;)"/>
    <let name="recorded" value="/recorded"/>
    <let name="view" value="site"/>
    <include file="$(find-pkg-share appearance_loc)/launch/common.launch.xml"/>
    <node pkg="appearance_loc" exec="localization_node" name="$(var name)" output="screen">
      <param name="use_sim_time" value="$(var use_sim_time)"/>
      <param name="autostart" value="$(var autostart)"/>
      <param name="relay_recorded_tf" value="$(var replaying)"/>
    </node>
  </group>
</launch>
