<!-- Takes the place of Nav2's localization_launch.py: map_server, the localizer and their manager. -->
<launch>
  <arg name="map" default="" description="The .alm map. Default: the parameter map_file."/>
  <arg name="image_topic" default="" description="Image or CompressedImage. Default: the parameter."/>
  <arg name="params_file" default="$(find-pkg-share appearance_loc)/config/localization.yaml"/>
  <arg name="namespace" default=""/>
  <arg name="bag" default="" description="A bag to replay, less its old map->odom."/>
  <arg name="use_sim_time" default="$(eval &quot;r''' $(var bag) '''.strip() != ''&quot;)"
       description="Default: true with a bag."/>
  <arg name="rviz" default="false"/>
  <arg name="occupancy_map" default=""
       description="The .yaml map for the costmaps. Default: map_server's yaml_filename, or else one derived from the .alm map."/>
  <arg name="autostart" default="true" description="The manager brings both nodes up."/>

  <!-- Without Nav2, fail here. Once the localizer has been started, it would outlive the launch. -->
  <let name="map_server_prefix" value="$(find-pkg-prefix nav2_map_server)"/>
  <let name="manager_prefix" value="$(find-pkg-prefix nav2_lifecycle_manager)"/>

  <group>
    <include file="$(find-pkg-share appearance_loc)/launch/localization.launch.xml">
      <arg name="name" value="amcl"/>
      <arg name="autostart" value="false"/>
    </include>
  </group>

  <group>
    <push-ros-namespace namespace="$(var namespace)"/>
    <set_parameters_from_file filename="$(find-pkg-share appearance_loc)/config/map_server.yaml"/>
    <set_parameters_from_file filename="$(var params_file)"/>
    <let name="named" value="$(eval &quot;r''' $(var occupancy_map) '''.strip() != ''&quot;)"/>
    <node pkg="nav2_map_server" exec="map_server" name="map_server" output="screen"
          if="$(var named)">
      <param name="use_sim_time" value="$(var use_sim_time)"/>
      <param name="yaml_filename" value="$(var occupancy_map)"/>
    </node>
    <node pkg="nav2_map_server" exec="map_server" name="map_server" output="screen"
          unless="$(var named)">
      <param name="use_sim_time" value="$(var use_sim_time)"/>
    </node>
    <node pkg="appearance_loc" exec="occupancy_loader" output="screen" unless="$(var named)"/>
    <node pkg="nav2_lifecycle_manager" exec="lifecycle_manager"
          name="lifecycle_manager_localization" output="screen">
      <param name="use_sim_time" value="$(var use_sim_time)"/>
      <param name="autostart" value="$(var autostart)"/>
      <param name="node_names" value="[map_server, amcl]"/>
    </node>
  </group>
</launch>
